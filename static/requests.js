"use strict";

// Reports failed requests in a toast.

const MAX_PAUSE_MS = 30_000;
// Keyed by the element that sent the request.
const failures = new Map();

// Signing in from any tab changes the CSRF token.
const currentToken = () => document.cookie.match(/(?:^|; )csrftoken=(\w+)/)?.[1];
const pathOf = (url) => new URL(url, location).pathname;
// Only a proxy does this: our server sends HX-Redirect.
const wasRedirected = ({ xhr, pathInfo }) => xhr.status && pathOf(xhr.responseURL) !== pathOf(pathInfo.finalRequestPath);

function causeOf(detail) {
  const { xhr } = detail;
  if (!xhr.status) return "The server cannot be reached.";
  if (wasRedirected(detail)) return "The request was sent on to another page. Sign in again.";
  const isOurs = xhr.getResponseHeader("content-type")?.startsWith("text/plain");
  return (isOurs && xhr.responseText) || `The server answered with an error (${xhr.status}).`;
}

function noteFailure(element, detail) {
  const { status } = detail.xhr;
  const earlier = isPolling(element) && failures.get(element);
  const pause = Math.min(2 * (earlier?.pause ?? 500), MAX_PAUSE_MS);
  const isFinal = [403, 404, 410].includes(status);
  let text = causeOf(detail);
  if (detail.requestConfig.boosted) text += " What you typed is still here.";
  if (isPolling(element)) text += isFinal ? " This page has stopped updating." : " This page keeps trying.";
  else for (const note of detail.target.querySelectorAll("[data-loading]")) note.textContent = "This did not load.";
  failures.set(element, {
    text,
    pause,
    resumesAt: isFinal ? Infinity : Date.now() + pause,
    needsSignIn: status === 401 || wasRedirected(detail),
    isDismissed: earlier?.text === text && earlier.isDismissed,
    isGet: detail.requestConfig.verb === "get",
  });
  showFailures();
}

function showFailures() {
  for (const element of failures.keys()) if (!element.isConnected) failures.delete(element);
  const shown = [...failures.values()].filter((each) => !each.isDismissed);
  byId("toast").hidden = !shown.length;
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
    htmx.ajax("get", source.getAttribute("hx-get"), { source }).catch(showFailures);
  }
}

on("htmx:configRequest", ({ detail }) => {
  if (reader) detail.headers["X-Reader"] = reader;
  if (detail.verb === "post" && currentToken()) detail.parameters.csrfmiddlewaretoken = currentToken();
});

// Signed out only: a plain form has no X-Reader, so a new token could post as another user.
on("submit", ({ target: { csrfmiddlewaretoken: field } }) => {
  if (field && !reader && currentToken()) field.value = currentToken();
});

on("htmx:beforeRequest", (event) => {
  if (isPolling(event.target) && Date.now() < failures.get(event.target)?.resumesAt) event.preventDefault();
});

on("htmx:beforeOnLoad", (event) => {
  if (event.detail.xhr.status >= 400 || wasRedirected(event.detail)) {
    event.preventDefault();
    noteFailure(event.target, event.detail);
  } else {
    failures.delete(event.target);
    showFailures();
  }
});

on("htmx:sendError", ({ target, detail }) => noteFailure(target, detail));

one("[data-dismiss]").onclick = () => {
  for (const failure of failures.values()) failure.isDismissed = true;
  showFailures();
};
one("[data-retry]").onclick = window.onfocus = window.ononline = retryGets;
