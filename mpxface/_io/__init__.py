"""The one way in and out: photos, lists and archives are read here, and files are written."""
