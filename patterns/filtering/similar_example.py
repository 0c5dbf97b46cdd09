# similar_example.py
from mrpatterns import Similar


class Originals(Similar):
    id = "id"
    text = "body"
    threshold = 0.7
    dedupe = True


if __name__ == "__main__":
    Originals.run()
