"""Reads the Gitea of `server.sh`. As a program, client.py NAME prints a pull request's comments."""

import json
import os
import sys
from http.client import HTTPConnection
from typing import Any

HOST = os.environ["GITEA_URL"].removeprefix("http://")
TOKEN = os.environ["GITEA_TOKEN"]
REPO = "/repos/al/shop"


def api(method: str, path: str, body: Any = None, user: str = "al") -> Any:
    connection = HTTPConnection(HOST)
    headers = {"authorization": f"token {TOKEN}", "content-type": "application/json", "sudo": user}
    connection.request(method, f"/api/v1{path}", body and json.dumps(body), headers)
    reply = connection.getresponse()
    text = reply.read()
    assert reply.status < 300, (method, path, reply.status, text)
    return json.loads(text) if "json" in reply.getheader("content-type", "") and text else text


def reviews(name: str) -> list[Any]:
    found: list[Any] = []
    while page := api(
        "GET", f"/repos/al/{name}/pulls/1/reviews?limit=10&page={len(found) // 10 + 1}"
    ):
        found += page
        if len(page) < 10:
            break
    return found


def comments(name: str) -> list[Any]:
    """The published ones, oldest first."""
    found = api("GET", f"/repos/al/{name}/issues/1/comments")
    # Only the timeline has the present text of a summary that was sent as a review's body.
    timeline = api("GET", f"/repos/al/{name}/issues/1/timeline") or []
    found += [own for own in timeline if own["type"] == "review" and "prelook:" in own["body"]]
    for review in reviews(name):
        if review["state"] != "PENDING":
            found += api("GET", f"/repos/al/{name}/pulls/1/reviews/{review['id']}/comments")
    return sorted(found, key=lambda comment: comment["id"])


if __name__ == "__main__":
    print(json.dumps(comments(sys.argv[1])))
