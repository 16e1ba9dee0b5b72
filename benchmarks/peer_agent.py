"""Stands in for `claude` under Bernstein: commits the files that its tasks name, and reports them done."""

import json
import os
import re
import subprocess
import sys
import urllib.request

if "-p" not in sys.argv:
    print("2.1.358 (Claude Code)")
    sys.exit()

prompt = " ".join(sys.argv)
for file in dict.fromkeys(
    re.findall(r"DO:(\w+\.txt)", prompt.partition("## Assigned tasks")[2].partition("\n## ")[0])
):
    with open(file, "w") as written:
        written.write("ok\n")
    subprocess.run(f"git add {file} && git commit -qm {file}", shell=True)

token_file = re.search(r"Bearer \$\(cat (\S+?)\)", prompt)
token = os.environ.get("BERNSTEIN_AUTH_TOKEN", "")
if token_file:
    with open(token_file[1]) as source:
        token = source.read().strip()
for task in dict.fromkeys(re.findall(r"task complete ([0-9a-f]{6,})", prompt)):
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {token}"}
    url = f"http://127.0.0.1:8052/tasks/{task}/complete"
    urllib.request.urlopen(urllib.request.Request(url, b'{"result_summary": "Done."}', headers))
print(json.dumps({"type": "result", "subtype": "success", "is_error": False, "result": "Done."}))
