name: greeter
description: A web service that greets its visitors, built with Maven
runtime: java
