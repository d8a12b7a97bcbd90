apiVersion: v2
name: chance
description: Uses each source of chance. The tests also copy it into itself, as a subchart.
version: 1.0.0
