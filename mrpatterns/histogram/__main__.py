from mrpatterns.histogram import Histogram

Histogram.run()
