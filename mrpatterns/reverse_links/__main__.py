from mrpatterns.reverse_links import ReverseLinks

ReverseLinks.run()
