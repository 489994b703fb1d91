# Something that started or ended. The stamp is that of the image which showed it.
std_msgs/Header header

uint8 APPEARED=0
uint8 LEFT=1
uint8 GESTURE_STARTED=2
uint8 GESTURE_ENDED=3
uint8 FELL=4
uint8 GOT_UP=5

uint8 NO_GESTURE=255

uint8 kind
uint8 gesture                      # Person.GESTURE_*, or NO_GESTURE
string label                       # the same in words, such as "fell" or "gesture_started waving"
uint64 id                          # Person.id
string name                        # Person.name
geometry_msgs/Point position       # metres, in header.frame_id: the mid-hip, when last reported
