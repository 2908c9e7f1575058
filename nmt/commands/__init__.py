"""What each command does: typed options in, a typed result out.

`options.py` declares every option. The command line and the Python functions only call the modules beside it.
"""
