"""The detection stage: a box, a score and 2D joints for everyone in the image.

    The interface     detector, loading, catalogue, sharing, upright
    The detectors     scheduler (RTMO and YOLO), whole_image (SelecSLS), blazepose (with blazepose_networks)
    Where to look     wishes (with crops and candidates), coverage (the scan) and turning; budget; afresh
    Between looks     watching, with flow, carrying and change
    One input         mosaic and packing fill it; reading runs it, and merging sorts out what it finds
    Model families    rtmo, yolo (with yolo_exports and sparse_heads) and selecsls
    Any family        graph gives it one form, and resizing any size
    On a runtime      cpu; gpu, with device_network and engine_check

A *mosaic* is one input of the network, made of *tiles* and *padding*. A *proposal* is a raw row of its output, and a
*sighting* is a proposal in the image's own pixels. A *candidate* is a sighting that needs a closer look. A *look*
is a part of the image at some zoom, which becomes a tile once it is packed.
"""
