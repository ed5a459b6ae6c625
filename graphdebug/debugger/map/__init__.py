"""The node map, with no terminal library in it.

A `diagram` says what one scope's map holds, `layout` says where it goes, `sheet` turns that into
rows of pieces, and `painting` gives each piece its glyph and tone from a checkpoint's `marks`.
"""
