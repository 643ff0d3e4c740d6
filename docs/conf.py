"""Sphinx's settings. ``make docs`` builds the manual."""

from importlib import metadata

project = "mpxface"
author = "The mpxface developers"
copyright = f"2027, {author}"
release = metadata.version(project)

extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc", "sphinx_click"]
exclude_patterns = ["_build"]
html_theme = "furo"
myst_heading_anchors = 3

default_role = "py:obj"
autodoc_default_options = {
    "members": True,
    "imported-members": True,
    # Methods that our own base classes define are shown, but not scikit-learn's plumbing.
    "inherited-members": "BaseEstimator,_MetadataRequester,_SetOutputMixin,ClassifierMixin,"
    "TransformerMixin,OneToOneFeatureMixin,ClassNamePrefixFeaturesOutMixin,"
    "tuple,BaseException,OSError",
    "exclude-members": ",".join(f"set_{name}_request" for name in ("fit", "score", "transform")),
}
autodoc_typehints = "none"
numpydoc_show_class_members = False
