from mrpatterns.summarize import Summarize

Summarize.run()
