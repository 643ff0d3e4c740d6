"""Lets ``python -m mpxface_cli`` stand for ``mpxface``."""

from .main import main

main(prog_name="mpxface")
