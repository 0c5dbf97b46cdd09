from mrpatterns.inverted_index import InvertedIndex

InvertedIndex.run()
