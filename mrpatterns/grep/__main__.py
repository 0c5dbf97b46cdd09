from mrpatterns.grep import Grep

Grep.run()
