name: podinfo
description: The podinfo web service, deployed through an explicit provider
runtime: go
