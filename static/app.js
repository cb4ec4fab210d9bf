"use strict";

const on = document.addEventListener.bind(document);
const one = document.querySelector.bind(document);
const all = document.querySelectorAll.bind(document);
const byId = document.getElementById.bind(document);
const { reader, timeZone } = document.documentElement.dataset;
const isPolling = (element) => element.matches("[hx-trigger^=every]");

// The server shows times in this cookie's zone.
const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
const zoneCookie = `time_zone=${encodeURIComponent(zone)}`;
const hasZoneCookie = () => document.cookie.split("; ").includes(zoneCookie);
if (zone && !hasZoneCookie()) {
  document.cookie = `${zoneCookie}; path=/; max-age=31536000; samesite=lax`;
  if (hasZoneCookie() && zone !== timeZone && one("time")) location.reload();
}

async function copy(button) {
  const code = button.previousElementSibling;
  getSelection().selectAllChildren(code);
  // Without HTTPS there is no clipboard, so the text stays selected.
  await navigator.clipboard.writeText(code.textContent);
  button.textContent = "Copied";
}

function addDimension() {
  const total = byId("id_rubric-TOTAL_FORMS");
  const rows = byId("dimensions");
  rows.insertAdjacentHTML("beforeend", byId("blank-dimension").innerHTML.replaceAll("__prefix__", total.value++));
  rows.lastElementChild.querySelector("input[type=text]").focus();
}

function closeOtherMenus(target) {
  for (const menu of all(".menu[open]")) menu.open = menu.contains(target);
}

on("click", ({ target }) => {
  closeOtherMenus(target);
  const button = target.closest("button");
  if (button?.matches("[data-copy]")) copy(button);
  if (button?.matches("[data-print]")) print();
  if (button?.matches("[data-add-dimension]")) addDimension();
  if (button?.matches("[data-expands]")) button.ariaExpanded = button.ariaExpanded !== "true";
});

on("focusin", ({ target }) => target.id === "main" || closeOtherMenus(target));

on("keydown", ({ key }) => {
  if (key !== "Escape") return;
  const opener = one(".menu[open] > summary") ?? one("[aria-expanded=true]");
  opener?.focus();
  opener?.click();
});

// Capture phase, so that it runs before htmx.
on("submit", (event) => {
  const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
  if (!question || confirm(question)) return;
  event.preventDefault();
  event.stopPropagation();
}, true);

// A date input fires at each digit of its year: wait for the last.
on("change", ({ target }) => {
  const isUnfinished = target.type === "date" && target.value && target.value < "1970";
  if (!target.form?.matches("[data-submits-on-change]") || isUnfinished) return;
  sessionStorage.changedFilter = target.name;
  target.form.requestSubmit();
});

// Refocus the filter that reloaded the page.
const changedFilter = one(`[data-submits-on-change] [name="${sessionStorage.changedFilter}"]`);
delete sessionStorage.changedFilter;
window.onload = () => setTimeout(() => changedFilter?.focus());

const openSteps = () => [...all("[data-step][open]")].map((row) => row.dataset.step);

// Keep the open steps in the URL.
on("toggle", ({ target }) => {
  if (!target.dataset.step) return;
  const address = new URL(location);
  address.searchParams.delete("step");
  for (const step of openSteps()) address.searchParams.append("step", step);
  history.replaceState(history.state, "", address);
}, true);

// Polling must keep the same steps open.
on("htmx:configRequest", ({ target, detail }) => {
  if (target.id === "step-table") detail.parameters.step = target.askedSteps = openSteps();
});

// Skip a refresh that would undo what the user opened, ticked or selected.
on("htmx:beforeSwap", (event) => {
  const list = event.target;
  if (!isPolling(list)) return;
  const hasOtherSteps = list.askedSteps && String(list.askedSteps) !== String(openSteps());
  const hasSelection = !getSelection().isCollapsed && list.contains(getSelection().anchorNode);
  if (hasOtherSteps || hasSelection || list.querySelector(":checked")) event.preventDefault();
});

// htmx keeps the focus only on what has an id.
const matchKey = (control) => control.getAttribute("href") ?? control.textContent;
let focused, panelId;

on("htmx:beforeSwap", ({ detail: { target } }) => {
  if (target.contains(document.activeElement)) [focused, panelId] = [document.activeElement, target.id];
});

on("htmx:afterSwap", ({ detail }) => {
  const lost = focused?.isConnected === false && document.activeElement === document.body ? focused : null;
  focused = null;
  if (detail.requestConfig?.boosted) {
    focusOn(one("main :is([aria-invalid=true], [role=alert], .highlight)") ?? one("main"));
  } else if (lost) {
    const panel = byId(panelId) ?? one("main");
    const same = [...panel.querySelectorAll(lost.localName)].find((each) => matchKey(each) === matchKey(lost));
    focusOn(same ?? panel, { preventScroll: true });
  }
});

function focusOn(element, options) {
  if (element.tabIndex < 0) element.tabIndex = -1;
  element.focus(options);
}
