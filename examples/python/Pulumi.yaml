name: website
description: A static website served by nginx, written as a reusable component
runtime:
  name: python
  options:
    virtualenv: venv
