import sys

from hpe_ros.offline.cli import main

sys.exit(main())
