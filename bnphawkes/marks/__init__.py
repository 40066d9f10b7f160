"""Models of what events carry: words, categories and vectors."""

from bnphawkes.core.settings import Setting
from bnphawkes.marks.base import Conjugate, Marks, NoMarks, Product
from bnphawkes.marks.categories import Categories
from bnphawkes.marks.gaussian import Gaussian
from bnphawkes.marks.words import Words

__all__ = ["Categories", "Conjugate", "Gaussian", "Marks", "NoMarks", "Product", "Setting", "Words"]
