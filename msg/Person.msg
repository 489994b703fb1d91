# One person. 3D is in the frame of the PersonArray's header, and pixels are those of its camera's image.
# Arrays are flat, because rclpy builds those 40 times faster than nested messages.

# Joint indices, as in COCO. Joint j's x, y and z are joints[3 * j], [3 * j + 1] and [3 * j + 2].
uint8 NOSE=0
uint8 LEFT_EYE=1
uint8 RIGHT_EYE=2
uint8 LEFT_EAR=3
uint8 RIGHT_EAR=4
uint8 LEFT_SHOULDER=5
uint8 RIGHT_SHOULDER=6
uint8 LEFT_ELBOW=7
uint8 RIGHT_ELBOW=8
uint8 LEFT_WRIST=9
uint8 RIGHT_WRIST=10
uint8 LEFT_HIP=11
uint8 RIGHT_HIP=12
uint8 LEFT_KNEE=13
uint8 RIGHT_KNEE=14
uint8 LEFT_ANKLE=15
uint8 RIGHT_ANKLE=16

# Link indices, named as in REP-155: a limb's link is named after the joint that it hangs from.
uint8 LINK_BODY=0
uint8 LINK_WAIST=1
uint8 LINK_TORSO=2
uint8 LINK_HEAD=3
uint8 LINK_L_SHOULDER=4
uint8 LINK_R_SHOULDER=5
uint8 LINK_L_HIP=6
uint8 LINK_R_HIP=7
uint8 LINK_L_ELBOW=8
uint8 LINK_R_ELBOW=9
uint8 LINK_L_KNEE=10
uint8 LINK_R_KNEE=11
uint8 LINK_L_WRIST=12
uint8 LINK_R_WRIST=13
uint8 LINK_L_ANKLE=14
uint8 LINK_R_ANKLE=15

# Bits of range_source.
uint8 RANGE_SIZE=1
uint8 RANGE_GROUND=2
uint8 RANGE_DEPTH=4
uint8 RANGE_CAMERAS=8

uint8 POSTURE_STANDING=0
uint8 POSTURE_WALKING=1
uint8 POSTURE_RUNNING=2
uint8 POSTURE_SITTING=3
uint8 POSTURE_CROUCHING=4
uint8 POSTURE_LYING=5
uint8 POSTURE_UNKNOWN=6            # the legs are out of view

# Indices into gestures and gesture_confidences.
uint8 GESTURE_LEFT_HAND_RAISED=0
uint8 GESTURE_RIGHT_HAND_RAISED=1
uint8 GESTURE_BOTH_HANDS_RAISED=2
uint8 GESTURE_WAVING=3
uint8 GESTURE_STOP=4
uint8 GESTURE_ARMS_CROSSED=5
uint8 GESTURE_POINTING=6

float32 PATH_STEP=0.5              # seconds between the points of path

uint64 id                          # never reused while the node runs
string name                        # five characters from a bounded pool; the TF frame is body_<name>
float32 score                      # 0 to 1, the detector's; it fades while the person is unseen
float32 unseen_for                 # seconds; above 0, all in here is a prediction
float32 tracked_for                # seconds since first seen

float32[4] box                     # pixels: left, top, width, height
float32[51] keypoints              # for each joint: u and v in pixels, and a confidence from 0 to 1
float64[51] joints                 # for each joint: x, y, z in metres
float32[17] joint_errors           # metres: each joint's expected error, relative to the mid-hip
bool[17] seen                      # false for a joint that is inferred
float32[64] link_rotations         # for each link: quaternion x, y, z, w. At rest x is forward and z up
# Radians, with the axes of REP-155's URDF: waist, r_head, y_head, p_head, then for the left and for the
# right side y_shoulder, p_shoulder, r_shoulder, elbow, y_hip, p_hip, r_hip, knee.
float32[20] joint_angles

# The mid-hip, x forward and z up the body. Covariances are in m^2 and rad^2, along the header frame's axes.
geometry_msgs/PoseWithCovariance pose
# In m/s and rad/s along the header frame's axes, not the body's. The angular part is the turn about up.
geometry_msgs/TwistWithCovariance twist
float32 height                     # metres, standing. Assumed, unless range_source has more than RANGE_SIZE
float32 height_sigma               # metres
uint8 range_source                 # RANGE_* bits: what gave the distance

uint8 posture                      # POSTURE_*
float32 posture_confidence         # 0 to 1
bool[] gestures                    # by GESTURE_*: whether it is being made
float32[] gesture_confidences      # by GESTURE_*: 0 to 1
bool attentive                     # the head points at the robot
float32 attention_confidence       # 0 to 1
bool fallen                        # went down fast, and has not got up
float32 fall_confidence            # 0 to 1

# These hold while gestures[GESTURE_POINTING] is true.
float64[3] pointing_origin         # metres: the wrist
float32[3] pointing_direction      # unit vector from the shoulder through the wrist
bool points_at_floor               # whether the ray meets the floor within 15 m
float64[3] pointing_spot           # metres: where it does

float64[] path                     # metres: x, y, z of the mid-hip after each PATH_STEP, for three seconds
float32[] path_sigmas              # metres: one sigma around each point, level with the floor
float32 approach_time              # seconds until closest to the robot, within the path
float32 approach_distance          # metres between their centres then, level with the floor
