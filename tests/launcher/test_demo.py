import csv
import io

from radweb.demo.client import Client


def test_the_demo_runs_a_marked_drill_once(running_radweb):
    printed = running_radweb.command("demo", "--url", running_radweb.url)
    api = Client(running_radweb.url, running_radweb.command("token", "admin"))
    [drill] = api.get("incidents/", name="Demo drill")["results"]
    assert f"{running_radweb.url}/incidents/{drill['id']}/" in printed
    report = list(csv.DictReader(io.StringIO(api.request("GET", f"incidents/{drill['id']}/report.csv").text)))
    assert {row["simulated"] for row in report} == {"true"}
    assert {row["decision"] for row in report} >= {"above_threshold", "below_threshold"}

    jobs = api.get("jobs/", page_size=1000)["results"]
    assert running_radweb.command("demo", "--url", running_radweb.url) == printed
    assert api.get("jobs/", page_size=1000)["results"] == jobs
