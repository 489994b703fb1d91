uint8 PEDESTRIAN=7
uint8 label
float32 probability
