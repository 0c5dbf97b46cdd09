from mrpatterns.cooccur import Cooccur

Cooccur.run()
