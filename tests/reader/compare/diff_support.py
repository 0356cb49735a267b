"""Reading the JSON of takt diff."""
import json


def diff(takt, *words, status=0):
    result = json.loads(takt("diff", *words, "--format", "json", status=status).stdout)
    result["rows"] = {"/".join(row["path"]): row for row in result["regions"]}
    return result


def verdicts(result):
    return {path: row["verdict"] for path, row in result["rows"].items()
            if row["verdict"] != "same"}
