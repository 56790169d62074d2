"""The PDF of an incident, and the one page of a casualty."""

from apps.core import pdf, plots
from apps.core.exports import NOTICE
from apps.core.pdf_plots import drawn
from apps.triage.documents.summary import SCOPE, calibration_facts, calibrations_of, imprint, moment, summarise
from apps.triage.figures import plots as figures
from apps.triage.figures.averages import averages_of
from apps.triage.models import Casualty, Circumstance, Incident, Review
from apps.triage.science.vocabulary import Decision
from apps.triage.services.reports import reviewer_of

MOST_LISTED = 1000
LONGEST_REASONS = 400
LONGEST_DETAIL = 300
COLOURS = {decision.value: colour for decision, (colour, _) in figures.BAR_STYLES.items()}


def incident_pdf(incident: Incident) -> bytes:
    summary = summarise(incident)
    story = [pdf.heading(incident.name, 18), pdf.text(f"{SCOPE} {NOTICE}"), pdf.heading("Decisions")]
    story.append(pdf.facts(summary.facts))
    if summary.census.by_dose:
        story += [pdf.heading("Doses"), drawn(figures.dose_distribution(summary.census.by_dose, incident.threshold_gy))]
    for calibration in summary.calibrations:
        accuracy = figures.predicted_against_given(calibration.metrics["methods"][calibration.method])
        story += [pdf.heading(calibration.instrument.name), pdf.facts(calibration_facts(calibration)), drawn(accuracy)]

    listed, scope = incident.casualties.worst_first().select_related("signed_by"), "Everyone, worst first"
    if summary.census.people > MOST_LISTED:
        listed = listed.exclude(decision=Decision.BELOW.value)
        uncleared = summary.census.people - summary.census.by_decision[Decision.BELOW]
        scope = f"The worst {min(uncleared, MOST_LISTED):,} of {uncleared:,} not cleared. The XLSX lists everyone."
    header = ("Tag and name", "Decision", "Dose, Gy (95%)", "Good scans", "Reasons", "Review")
    rows = map(_row, listed[:MOST_LISTED])
    story += [pdf.heading(scope), pdf.table(header, rows, (0.19, 0.14, 0.15, 0.1, 0.28, 0.14))]
    return pdf.build(incident.name, story, imprint(), simulated=incident.simulated)


def _row(casualty: Casualty) -> tuple[str, ...]:
    return (
        _tag_and_name(casualty),
        casualty.get_decision_display(),
        _dose(casualty) or "–",
        f"{casualty.scans_valid} of {casualty.scans_total}",
        pdf.printable("; ".join(casualty.reasons), LONGEST_REASONS),
        _review(casualty),
    )


def casualty_pdf(casualty: Casualty) -> bytes:
    incident, volume, vomiting = casualty.incident, casualty.tooth_volume_mm3, casualty.minutes_to_vomiting
    result = [
        ("Dose, Gy (95%)", _dose(casualty) or "Not measured"),
        ("Threshold", f"{casualty.threshold_gy or incident.threshold_gy:g} Gy"),
        ("Severity", casualty.severity),
        ("Computed decision", casualty.override and casualty.get_computed_decision_display()),
        *(("Reason", pdf.printable(reason, LONGEST_REASONS)) for reason in casualty.reasons),
        ("Good scans", f"{casualty.scans_valid} of {casualty.scans_total}"),
        ("Tooth volume", f"{volume:g} mm³" if volume else "Not known"),
        ("Review", f"{_review(casualty)} {moment(casualty.signed_at) if reviewer_of(casualty) else ''}"),
    ]
    details = [
        ("Incident", incident.name),
        *(
            (name.capitalize(), getattr(casualty, name))
            for name in ("contact", "whereabouts", "symptoms", "destination")
        ),
        ("Vomiting", "" if vomiting is None else f"{vomiting} minutes after exposure"),
        ("Circumstances", "; ".join(str(Circumstance(each).label) for each in casualty.circumstances)),
        ("Notes", casualty.notes),
    ]
    title = _tag_and_name(casualty)
    story = [
        pdf.heading(title, 18),
        pdf.facts((name, pdf.printable(value, LONGEST_DETAIL)) for name, value in details),
        pdf.heading(casualty.get_decision_display(), 16, COLOURS.get(casualty.decision, plots.GREY)),
        pdf.facts(result),
    ]
    for average in averages_of(casualty)[-1:]:
        story += [pdf.heading(f"Average of {average['scans']} good scans"), drawn(average["figure"])]
    story += [pdf.facts(calibration_facts(each)) for each in calibrations_of(casualty.calibrations)]
    story.append(pdf.heading(f"{SCOPE} {NOTICE}", 8, pdf.MUTED))
    return pdf.build(title, pdf.one_page(story), imprint(), simulated=incident.simulated)


def _tag_and_name(casualty: Casualty) -> str:
    return " · ".join(filter(None, (casualty.tag, casualty.name)))


def _dose(casualty: Casualty) -> str:
    if casualty.dose_gy is None:
        return ""
    return f"{casualty.dose_gy:.2f} ({casualty.dose_low_gy:.2f}–{casualty.dose_high_gy:.2f})"


def _review(casualty: Casualty) -> str:
    reviewer = reviewer_of(casualty)
    return f"Signed off by {reviewer}" if reviewer else str(Review(casualty.review).label)
