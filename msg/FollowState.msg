# Whom the robot is locked on to, and whether `follow` has a goal for this image. The stamp is the image's.
# It is published for every processed frame, so silence means a fault.
std_msgs/Header header

uint8 IDLE=0                       # nobody is locked on to
uint8 FOLLOWING=1                  # the only state in which `follow` gives a goal
uint8 UNSURE=2                     # the id is in view, but may have passed to someone else
uint8 LOST=3                       # the id is not in view; the lock waits for it

uint8 state
string label                       # the same in a word, such as "following"
uint64 id                          # Person.id; 0 when idle
float32 confidence                 # 0 to 1: that the id is still on the person who was chosen; 0 when idle or lost

# Where and when they were last seen for sure: on the floor, and facing as they did. It has its own stamp and frame.
# The frame_id is empty when idle, and while follow_id names someone who has not been seen yet.
geometry_msgs/PoseStamped last_seen
