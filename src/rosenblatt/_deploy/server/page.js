// The form for a served model. It is built from the server's description, and writes only text.

const REASONS = 12;
const NEW_CLASS = " "; // no class has this name, as labels are trimmed
// A token is a word, with any apostrophes, hyphens and periods inside it, or one other character.
const TOKEN = /[\p{L}\p{N}\p{M}]+(?:(?:['’.-]|(?<=\d)[,:](?=\d))[\p{L}\p{N}\p{M}]+)*|\S/gu;
let isBusy = false;
/** @type {any} */
let description;
/** @type {Map<string, HTMLInputElement | HTMLTextAreaElement>} */
const fields = new Map();

const byId = (/** @type {string} */ id) => /** @type {any} */ (document.getElementById(id));
const schemas = () => description.components.schemas;
const isTagger = () => schemas().Record.type !== "object";

/**
 * Sends a request and gives its JSON.
 * @param {string} path
 * @param {unknown} [body]
 */
async function ask(path, body) {
  const token = byId("token").value;
  const response = await fetch(path, {
    method: body === undefined ? "GET" : "POST",
    body: JSON.stringify(body),
    headers: token ? { Authorization: `Bearer ${token}` } : {},
  });
  byId("sign-in").hidden = response.status !== 401;
  const value = await response.json();
  if (response.status === 401) throw new Error(token ? "That is not the token." : "");
  if (!response.ok) throw new Error(value.error);
  return value;
}

/** @param {string} name @param {boolean} isLong @param {string[]} examples */
function addField(name, isLong, examples = []) {
  const label = document.createElement("label");
  const input = document.createElement(isLong ? "textarea" : "input");
  const choices = document.createElement("datalist");
  choices.id = `choices-${fields.size}`;
  choices.append(...examples.map((example) => new Option(example)));
  if (examples.length) input.setAttribute("list", choices.id);
  label.append(name, input);
  byId("fields").append(label, choices);
  fields.set(name, input);
}

/** Fetches the description again, as the model may have been replaced. It keeps what was typed. */
async function refresh() {
  const before = description && JSON.stringify(schemas().Record);
  description = await ask("openapi.json");
  if (JSON.stringify(schemas().Record) === before) return;
  const typed = new Map([...fields].map(([name, input]) => [name, input.value]));
  fields.clear();
  document.querySelector("main")?.append(byId("error"));
  byId("fields").replaceChildren();
  const { properties } = schemas().Record;
  if (!properties) addField(takesJson() ? "A record, as JSON" : "A sentence", true);
  for (const [name, column] of Object.entries(properties ?? {})) {
    addField(name, ["text", "vector"].includes(column.description), column.examples);
  }
  for (const [name, input] of fields) input.value = typed.get(name) ?? "";
  byId("record").hidden = false;
}

/** Offers the classes as a choice. The last option is for a class that the model lacks. */
function offerClasses() {
  const classes = /** @type {string[]} */ (schemas().Class.examples);
  const options = classes.map((label) => new Option(label, label));
  byId("label").multiple = schemas().Class["x-several"];
  byId("label").replaceChildren(...options, new Option("A new class…", NEW_CLASS));
  byId("label").selectedIndex = -1;
  byId("naming").hidden = true;
  byId("teach").hidden = !description.paths["/learn"];
}

/** Sparse rows, and tokens with features of their own, have no form. */
function takesJson() {
  const { type, items } = schemas().Record;
  return type === "object" || (type === "array" && items.type !== "string");
}

function typedRecord() {
  const cells = [...fields].map(([name, input]) => [name, input.value]);
  if (schemas().Record.properties) return Object.fromEntries(cells);
  const text = cells[0][1].trim();
  if (takesJson()) return JSON.parse(text);
  return schemas().Record.type === "string" ? text : (text.match(TOKEN) ?? []);
}

/** @param {string} name @param {string} value @param {number} share of the longest bar, signed */
function addReason(name, value, share) {
  const row = byId("reasons").insertRow();
  const head = row.appendChild(document.createElement("th"));
  head.className = "words";
  head.textContent = name;
  row.insertCell().textContent = value;
  const bar = row.insertCell().appendChild(document.createElement("div"));
  bar.className = share > 0 ? "bar up" : "bar";
  bar.style.width = `${100 * Math.abs(share)}%`;
  bar.hidden = !share;
}

/** @param {any} answer @param {any} sentence */
function showTags(answer, sentence) {
  byId("answer").textContent = (answer.words ?? answer.prediction).join("  ");
  byId("why").textContent = "Each token's tag, and the feature that weighed most.";
  [...sentence].forEach((token, at) => {
    const [feature = ""] = Object.keys(answer.reasons[at].contributions);
    const name = typeof token === "string" ? token : at + 1;
    addReason(`${name} (${feature})`, answer.prediction[at], 0);
  });
}

/** A sentence on the threshold, if it can make the answer differ from the likeliest class. */
function aboutThreshold() {
  const { examples, "x-threshold": threshold = 0.5, "x-several": several } = schemas().Class;
  if (threshold === 0.5) return "";
  const least = `${(100 * threshold).toFixed(1)}%`;
  if (several) return ` The threshold for a label is about ${least}.`;
  return ` The model answers ${examples[1]} from its threshold of ${least}.`;
}

/** Names each typed category that the model has never seen. */
function showUnknown() {
  const folded = (/** @type {string} */ word) => word.trim().toLowerCase();
  const sentences = [...fields].flatMap(([name, { value }]) => {
    const column = schemas().Record.properties?.[name];
    if (!column?.["x-all-listed"] || !value.trim()) return [];
    const matches = (/** @type {string} */ known) => folded(known) === folded(value) || +known === +value;
    return column.examples.some(matches) ? [] : [`The model does not know “${value}” as ${name}, and ignores it.`];
  });
  byId("unknown").textContent = sentences.join(" ");
}

/** @param {any} answer */
function showClass(answer) {
  const labels = [answer.prediction].flat();
  const doubt = answer.confident === false ? "\nThe model is not confident of this." : "";
  byId("answer").textContent = (labels.join(", ") || "No label") + doubt;
  const likeliest = [1, 2, 3].filter((rank) => `top_${rank}` in answer).map((rank) => {
    const chance = answer[`top_${rank}_probability`];
    return answer[`top_${rank}`] + (chance === undefined ? "" : ` ${(100 * chance).toFixed(1)}%`);
  });
  byId("others").textContent = `The likeliest: ${likeliest.join(", ")}.${aboutThreshold()}`;
  if (!answer.contributions) return;
  const classes = schemas().Class.examples;
  const favoured = answer.label ?? (classes.length === 2 ? classes[1] : answer.prediction);
  byId("why").textContent = `Why: a positive amount speaks for ${favoured}, and a negative one against.`;
  const amounts = /** @type {[string, number][]} */ (Object.entries(answer.contributions));
  const shown = amounts.sort((a, b) => Math.abs(b[1]) - Math.abs(a[1])).slice(0, REASONS);
  shown.push(["(intercept)", answer.intercept]);
  const largest = Math.max(...shown.map(([, amount]) => Math.abs(amount))) || 1;
  for (const [name, amount] of shown) {
    addReason(name, (amount > 0 ? "+" : "") + Number(amount.toPrecision(3)), amount / largest);
  }
}

async function predict() {
  byId("result").hidden = true;
  await refresh();
  const record = typedRecord();
  const canExplain = description.paths["/predict"].post.parameters.length > 1;
  const [answer] = await ask(`predict?explain=${canExplain}${isTagger() ? "" : "&top=3"}`, [record]);
  for (const id of ["reasons", "why", "taught", "others"]) byId(id).replaceChildren();
  if (isTagger()) showTags(answer, record);
  else showClass(answer);
  showUnknown();
  offerClasses();
  byId("result").hidden = false;
  byId("answer").scrollIntoView({ block: "nearest" });
  return answer;
}

async function teach() {
  const [key] = schemas().Labelled.allOf[1].required;
  const chosen = [...byId("label").selectedOptions].map((option) => option.value);
  const labels = chosen.map((label) => (label === NEW_CLASS ? byId("new-label").value.trim() : label));
  const label = byId("label").multiple ? labels : labels[0];
  await ask(`learn?new_class=${chosen.includes(NEW_CLASS)}`, { ...typedRecord(), [key]: label });
  const answers = [(await predict()).prediction].flat(); // it also clears the choice of class
  const agrees = answers.length === labels.length && labels.every((name) => answers.includes(name));
  const now = answers.join(", ") || "no label";
  byId("taught").textContent = agrees
    ? `It has learnt that, and now answers ${now}.`
    : `It has taken that in, but still answers ${now}. One row moves a model only a little.`;
}

/**
 * Shows an error beside the field that it names, or else below the forms.
 * @param {string} message
 */
function showError(message) {
  const text = message.replace(/^record \d+: /, "");
  const [, input] = [...fields].find(([name]) => text.includes(`column '${name}'`)) ?? [];
  byId("error").textContent = text.charAt(0).toUpperCase() + text.slice(1);
  if (input) {
    input.setAttribute("aria-invalid", "true");
    input.parentElement?.after(byId("error"));
    input.focus();
  }
  byId("error").scrollIntoView({ block: "nearest" });
}

/**
 * Runs an action, unless another is under way.
 * @param {() => Promise<unknown>} action
 */
async function attempt(action) {
  if (isBusy) return;
  isBusy = true;
  byId("error").textContent = "";
  document.querySelector("main")?.append(byId("error"));
  for (const input of fields.values()) input.removeAttribute("aria-invalid");
  await action().catch((error) => showError(error.message));
  isBusy = false;
}

for (const [id, action] of Object.entries({ "sign-in": refresh, record: predict, teach })) {
  byId(id).addEventListener("submit", (/** @type {Event} */ event) => {
    event.preventDefault();
    attempt(action);
  });
}
// An answer is about the record as it was, so an edit takes it away, with the form that teaches.
byId("record").addEventListener("input", () => (byId("result").hidden = true));
byId("label").addEventListener("change", () => {
  const options = /** @type {HTMLOptionElement[]} */ ([...byId("label").selectedOptions]);
  byId("naming").hidden = !options.some((option) => option.value === NEW_CLASS);
});
attempt(refresh);
