"""The report of `separable`."""

from markupsafe import Markup

from .._pipeline.separability import Answer
from ..plot import _separability
from ..plot._boundary import encoded_names
from .page import Destination, svg, write_page

PICTURES = 6


def separability_report(path: Destination, data_name: str, answers: list[Answer]) -> None:
    apart = [answer for answer in answers if answer.verdict.separable]
    others = [answer for answer in answers if not answer.verdict.separable]
    # Both kinds of proof are pictured, if both occur.
    chosen = apart[: max(PICTURES // 2, PICTURES - len(others))]
    chosen += others[: PICTURES - len(chosen)]
    write_page(
        path,
        "separability.html",
        data_name,
        answers=answers,
        dataset=answers[0].question.dataset,
        apart=len(apart),
        together=sum(a.verdict.separable is False and a.verdict.exact for a in others),
        pictures=[
            (a.question.title, _picture(a)) for a in chosen if len(a.question.dataset.classes) > 1
        ],
    )


def _picture(answer: Answer) -> Markup:
    question = answer.question
    negative, positive = question.names
    classes = ["the rest" if negative is None else negative, positive]
    names, proof = encoded_names(question.dataset.encoding), (answer.verdict, answer.widest)
    return svg(_separability.draw, *question.problem()[:2], classes, names, *proof)
