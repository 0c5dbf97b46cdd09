# profile_example.py
from mrpatterns import Profile


class Amounts(Profile):
    value = ["qty", "price * qty as total"]


if __name__ == "__main__":
    Amounts.run()
