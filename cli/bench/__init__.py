"""``mpxface bench``.

`speed` holds the suites that `timing` runs, and `errors` the tables of ``--errors``. Both measure
mpxface beside `peers`, which do the same jobs with other libraries.
"""
