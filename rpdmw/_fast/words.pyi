# Used only from Cython, through words.pxd.
