"""Find faces in photos, and cut them out upright."""

from mpxface.detection._faces import FACE_SIDE, Box, FoundFace, dominant_face, find_faces

__all__ = ["FACE_SIDE", "Box", "FoundFace", "dominant_face", "find_faces"]
