"""The form in which an answer, or a graph's input, is filled in."""

from graphdebug.tui.form.answer_form import AnswerForm

__all__ = ["AnswerForm"]
