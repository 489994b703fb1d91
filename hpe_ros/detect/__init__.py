"""The detection stage: a box, a score and 2D joints for everyone in the image.

    The interface     detector, loading, catalogue, sharing, upright
    The detectors     search (RTMO and YOLO), whole_image (SelecSLS), blazepose
    Where to look     mosaic, packing, crops, scan and turning fill the network's input; merging reads its output
    Model families    rtmo, yolo (with sparse_heads) and selecsls; graph gives them one form
    On a runtime      cpu; gpu, with device_network and engine_check

A *mosaic* is one input of the network, made of *tiles* and *padding*. A *proposal* is a raw row of its output, and a
*sighting* is a proposal in the image's own pixels. A *candidate* is a sighting that needs a closer look.
"""
