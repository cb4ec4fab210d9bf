// Reports failed requests.
const toast = one("#toast");
const words = toast.dataset;
// By the element that sent each.
const failures = new Map();

// Signing in from any tab changes the CSRF token.
const token = () => document.cookie.match(/(?:^|; )csrftoken=(\w+)/)?.[1];
const pathOf = (url) => new URL(url, location).pathname;
// Only a proxy does this: our server sends HX-Redirect.
const wasRedirected = ({ xhr, pathInfo }) => xhr.status && pathOf(xhr.responseURL) !== pathOf(pathInfo.finalRequestPath);

function causeOf(detail) {
  const { xhr } = detail;
  if (!xhr.status) return words.offline;
  if (wasRedirected(detail)) return words.redirected;
  const isOurs = xhr.getResponseHeader("content-type")?.startsWith("text/plain");
  return (isOurs && xhr.responseText) || `${words.error} (${xhr.status}).`;
}

function noteFailure({ target, detail }) {
  const { status } = detail.xhr;
  const { boosted, verb } = detail.requestConfig;
  const earlier = isPolling(target) && failures.get(target);
  const pause = Math.min(2 * (earlier?.pause ?? 500), 30_000);
  const isFinal = [403, 404, 410].includes(status);
  let text = causeOf(detail);
  if (boosted) text += words.kept;
  if (isPolling(target)) text += isFinal ? words.stopped : words.trying;
  else for (const note of detail.target.querySelectorAll("[data-loading]")) note.textContent = words.unloaded;
  failures.set(target, {
    text,
    pause,
    resumesAt: isFinal ? Infinity : Date.now() + pause,
    needsSignIn: status === 401 || wasRedirected(detail),
    isDismissed: earlier?.text === text && earlier.isDismissed,
    isGet: verb === "get",
  });
  showToast();
}

function showToast() {
  for (const [element] of failures) if (!element.isConnected) failures.delete(element);
  const shown = [...failures.values()].filter((each) => !each.isDismissed);
  toast.hidden = !shown.length;
  const [alert, text] = [one("#toast p"), shown.at(-1)?.text ?? ""];
  // Screen readers repeat text that is set again.
  if (alert.textContent !== text) alert.textContent = text;
  one("[data-sign-in]").hidden = !shown.some((each) => each.needsSignIn);
  one("[data-retry]").hidden = !shown.some((each) => each.isGet);
}

function retryGets() {
  for (const [source, failure] of failures) {
    if (!failure.isGet || !source.isConnected) continue;
    failure.resumesAt = 0;
    htmx.ajax("get", source.getAttribute("hx-get"), { source }).catch(showToast);
  }
}

on("htmx:configRequest", ({ detail }) => {
  if (reader) detail.headers["X-Reader"] = reader;
  if (detail.verb === "post" && token()) detail.parameters.csrfmiddlewaretoken = token();
});

// Signed out only: a plain form has no X-Reader, so a new token could post as another user.
on("submit", ({ target: { csrfmiddlewaretoken: field } }) => {
  if (field && !reader && token()) field.value = token();
});

on("htmx:beforeRequest", (event) => {
  if (isPolling(event.target) && Date.now() < failures.get(event.target)?.resumesAt) event.preventDefault();
});

on("htmx:beforeOnLoad", (event) => {
  if (event.detail.xhr.status >= 400 || wasRedirected(event.detail)) {
    event.preventDefault();
    noteFailure(event);
  } else {
    failures.delete(event.target);
    showToast();
  }
});

on("htmx:sendError", noteFailure);

actions.dismiss = () => {
  for (const failure of failures.values()) failure.isDismissed = true;
  showToast();
};
actions.retry = onfocus = ononline = retryGets;
