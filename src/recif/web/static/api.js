// Talks to the server or, in a shared report, to the answers that came with the file.

const embedded = document.getElementById("snapshot");
export const snapshot = embedded && JSON.parse(embedded.textContent);
const token = new URLSearchParams(location.search).get("token");

export class Unreachable extends Error {}

async function request(path, options) {
  let response;
  try {
    response = await fetch(`/api${path}`, { ...options, headers: { Authorization: `Bearer ${token}` } });
  } catch {
    throw new Unreachable("The dashboard's server is not answering. Start it again with: recif web");
  }
  if (response.status === 401)
    throw new Unreachable("This link has expired. Open the new one from: recif web");
  const body = await response.json().catch(() => ({ error: "The server failed. See its terminal." }));
  if (!response.ok) throw new Error(body.error);
  return body;
}

const recent = new Map();
let reusing = false;
addEventListener("hashchange", () => recent.clear());

/** Lets `get` give its last answers again, for as long as a page is drawn that only the reader changed. */
export const reuse = (wanted) => (reusing = wanted);

export async function get(path) {
  if (!snapshot) {
    if (!(reusing && recent.has(path))) recent.set(path, await request(path));
    return recent.get(path);
  }
  const answer = snapshot.answers[path] ?? { error: "That is not part of this report." };
  if (answer.error) throw new Error(answer.error);
  return answer;
}

const kept = new Map();

/** For an answer that can never change. */
export async function getOnce(path) {
  if (!kept.has(path)) kept.set(path, await get(path));
  return kept.get(path);
}

export const post = (path, body = {}) => request(path, { method: "POST", body: JSON.stringify(body) });
