from tests.services import RunningRadweb

PAGES = ("incidents", "instruments", "patients", "breathing", "imaging", "models", "jobs", "teams/audit")
LISTS = ("incidents", "instruments", "calibrations", "patients", "uploads", "jobs", "models", "respiratory-sessions")
LISTS += ("forecasts", "forecast-comparisons", "image-series", "pseudo-cts", "pseudo-ct-models")


def run(watch, scale, patient):
    for name in PAGES:
        watch.page(name, f"{name}/")
    for name in LISTS:
        watch.list(name)
    watch.page("patient", f"patients/{patient}/")
    watch.page("API reference", "api/v1/docs/")
    for name in ("schema", "metrics"):
        watch.read(f"REST: {name}", f"/api/v1/{name}/")
    watch.download("a patient's export", f"patients/{patient}/export.zip")

    backup = str(watch.radweb.home / f"backup-{scale}.zip")
    watch.command("adduser", f"timing{scale}", "--team", "Timing", "--role", "operator")
    watch.command("token", "admin")
    watch.command("verify")
    watch.command("backup", backup)
    with watch.timing("Command: restore"):
        RunningRadweb(home=watch.radweb.home.with_name(f"restored-{scale}")).command("restore", backup)
    watch.job("erase a patient", f"patients/{patient}/erase/", identifier=str(scale))
