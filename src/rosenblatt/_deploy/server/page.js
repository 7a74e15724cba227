// The form for a served model. It is built from the server's description, and writes only text.

const REASONS = 12;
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

async function buildForm() {
  description = await ask("openapi.json");
  fields.clear();
  byId("fields").replaceChildren();
  const { properties } = schemas().Record;
  if (!properties) addField(takesJson() ? "A record, as JSON" : "A sentence", true);
  for (const [name, column] of Object.entries(properties ?? {})) {
    addField(name, ["text", "vector"].includes(column.description), column.examples);
  }
  const classes = /** @type {string[]} */ (schemas().Class.examples);
  byId("classes").replaceChildren(...classes.map((label) => new Option(label)));
  byId("record").hidden = false;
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
  return schemas().Record.type === "string" ? text : text.split(/\s+/).filter(Boolean);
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

/** @param {any} answer */
function showClass(answer) {
  const labels = [answer.prediction].flat();
  const doubt = answer.confident === false ? "\nThe model is not confident of this." : "";
  byId("answer").textContent = (labels.join(", ") || "No label") + doubt;
  const likeliest = [1, 2, 3].filter((rank) => `top_${rank}` in answer).map((rank) => {
    const chance = answer[`top_${rank}_probability`];
    return answer[`top_${rank}`] + (chance === undefined ? "" : ` ${(100 * chance).toFixed(1)}%`);
  });
  byId("others").textContent = `The likeliest: ${likeliest.join(", ")}.`;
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
  const record = typedRecord();
  const canExplain = description.paths["/predict"].post.parameters.length > 1;
  byId("result").hidden = true;
  const [answer] = await ask(`predict?explain=${canExplain}${isTagger() ? "" : "&top=3"}`, [record]);
  for (const id of ["reasons", "why", "taught"]) byId(id).replaceChildren();
  if (isTagger()) showTags(answer, record);
  else showClass(answer);
  byId("result").hidden = false;
  byId("answer").scrollIntoView({ block: "nearest" });
}

async function teach() {
  const [key] = schemas().Labelled.allOf[1].required;
  await ask("learn", { ...typedRecord(), [key]: byId("label").value });
  description = await ask("openapi.json"); // the class may be new
  await predict();
  byId("taught").textContent = "It has learnt that.";
}

/** @param {() => Promise<void>} action */
function attempt(action) {
  byId("error").textContent = "";
  action().catch((error) => (byId("error").textContent = error.message));
}

for (const [id, action] of Object.entries({ "sign-in": buildForm, record: predict, teach })) {
  byId(id).addEventListener("submit", (/** @type {Event} */ event) => {
    event.preventDefault();
    attempt(action);
  });
}
attempt(buildForm);
