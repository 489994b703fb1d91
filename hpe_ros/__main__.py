import sys

from hpe_ros.cli.main import main

sys.exit(main())
