# Give --variant python=3.12, for instance, to build for another.
python: ["3.13"]
