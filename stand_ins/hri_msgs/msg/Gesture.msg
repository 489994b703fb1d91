uint8 OTHER=0
uint8 ARMS_CROSSED=2
uint8 LEFT_HAND_RAISED=3
uint8 RIGHT_HAND_RAISED=4
uint8 BOTH_HANDS_RAISED=5
uint8 WAVING=6
std_msgs/Header header
uint8 gesture
