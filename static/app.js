const on = document.addEventListener.bind(document);
const one = document.querySelector.bind(document);
const all = document.querySelectorAll.bind(document);
const { reader, timeZone } = document.documentElement.dataset;
const isPolling = (element) => element.matches("[hx-trigger^=every]");

// The server shows times in this cookie's zone.
const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
const cookie = `time_zone=${encodeURIComponent(zone)}`;
const hasCookie = () => document.cookie.split("; ").includes(cookie);
if (zone && !hasCookie()) {
  document.cookie = `${cookie}; path=/; max-age=31536000; samesite=lax`;
  if (hasCookie() && zone !== timeZone && one("time")) location.reload();
}

async function copy(button) {
  const code = button.previousElementSibling;
  getSelection().selectAllChildren(code);
  // Without HTTPS there is no clipboard, so the text stays selected.
  await navigator.clipboard.writeText(code.textContent);
  button.textContent = "Copied";
}

function addDimension() {
  const total = one("#id_rubric-TOTAL_FORMS");
  const row = one("#blank-dimension").innerHTML.replaceAll("__prefix__", total.value);
  one("#dimensions").insertAdjacentHTML("beforeend", row);
  one(`#id_rubric-${total.value++}-label`).focus();
}

const expands = (menu) => (menu.ariaExpanded = menu.ariaExpanded !== "true");
const actions = { copy, addDimension, expands, print: () => print() };

function closeMenus(but) {
  for (const menu of all(".menu[open]")) menu.open = menu.contains(but);
}

on("click", ({ target }) => {
  closeMenus(target);
  const button = target.closest("button");
  for (const name in button?.dataset) actions[name]?.(button);
});

on("focusin", ({ target }) => target.id === "main" || closeMenus(target));

let isTyping;
onkeydown = onpointerdown = ({ key }) => {
  isTyping = key;
  if (key !== "Escape") return;
  const opener = one(".menu[open] > summary") ?? one("[aria-expanded=true]");
  opener?.focus();
  opener?.click();
};

// Captured, to run before htmx.
on("submit", (event) => {
  const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
  if (!question || confirm(question)) return;
  event.preventDefault();
  event.stopPropagation();
}, true);

const FILTERS = "[data-submits-on-change]";
// After Back, filters must agree with the rows.
const filters = all(`${FILTERS}, [role=search]`);
for (const form of filters) form.autocomplete = "off";
onpageshow = ({ persisted }) => persisted && filters.forEach((form) => form.reset());

on("change", ({ target }) => {
  const apply = ({ relatedTarget: next }) => {
    if (next?.type === "date") return (next.onblur = apply);
    sessionStorage.filter = (next ?? target).name;
    target.form.requestSubmit();
  };
  if (!target.closest(FILTERS)) return;
  // A date changes at each digit: wait until the dates are left.
  if (isTyping && target.type === "date") target.onblur = apply;
  else apply({});
});

// Refocus the filter that reloaded the page.
const filter = one(`${FILTERS} [name="${sessionStorage.filter}"]`);
delete sessionStorage.filter;
onload = () => setTimeout(() => filter?.focus());

const unfold = (field) => field.closest("details")?.setAttribute("open", "");
on("invalid", ({ target }) => unfold(target), true);

const openSteps = () => [...all("[data-step][open]")].map((row) => row.dataset.step);

// The URL keeps the open steps.
on("toggle", ({ target }) => {
  if (!target.dataset.step) return;
  const address = new URL(location);
  address.searchParams.delete("step");
  for (const step of openSteps()) address.searchParams.append("step", step);
  history.replaceState(history.state, "", address);
}, true);

// So does polling.
on("htmx:configRequest", ({ target, detail }) => {
  if (target.id === "step-table") detail.parameters.step = target.askedSteps = openSteps();
});

// Skip a refresh that would undo what the user opened, ticked or selected.
on("htmx:beforeSwap", (event) => {
  const list = event.target;
  if (!isPolling(list)) return;
  const { isCollapsed, anchorNode } = getSelection();
  const hasOtherSteps = list.askedSteps && `${list.askedSteps}` !== `${openSteps()}`;
  if (hasOtherSteps || (!isCollapsed && list.contains(anchorNode)) || list.querySelector(":checked")) event.preventDefault();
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
    all("[aria-invalid]").forEach(unfold);
    focusOn(one("main :is([aria-invalid=true], [role=alert], .errorlist, .highlight)") ?? one("main"));
  } else if (lost) {
    const panel = one(`[id="${panelId}"]`) ?? one("main");
    const same = [...panel.querySelectorAll(lost.localName)].find((each) => matchKey(each) === matchKey(lost));
    focusOn(same ?? panel, true);
  }
});

function focusOn(element, preventScroll) {
  if (element.tabIndex < 0) element.tabIndex = -1;
  element.focus({ preventScroll });
}
