from mrpatterns.diff import Diff

Diff.run()
