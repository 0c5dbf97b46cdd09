from mrpatterns.nest import Nest

Nest.run()
