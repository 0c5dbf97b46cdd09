from mrpatterns.unnest import Unnest

Unnest.run()
