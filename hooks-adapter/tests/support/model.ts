// A scripted model on loopback that speaks both hosts' protocols.

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

export const say = (text) => ({ text, calls: [] });
export const calls = (...actions) => ({ text: "", calls: actions });

const newId = (kind) => `${kind}_${randomUUID().replaceAll("-", "")}`;

/** Every text of a request that the model did not write itself. */
function textsOf(value, found = []) {
  if (typeof value === "string") found.push(value);
  else if (value && typeof value === "object" && !isOwn(value)) {
    for (const inner of Object.values(value)) textsOf(inner, found);
  }
  return found;
}

const isOwn = (item) => item.role === "assistant" || ["function_call", "custom_tool_call"].includes(item.type);

function* anthropicEvents(body, { text, calls }) {
  const usage = { input_tokens: 10, output_tokens: 1 };
  const message = { id: newId("msg"), type: "message", role: "assistant", model: body.model, content: [], usage };
  yield { type: "message_start", message };
  const blocks = calls.map(({ name, input }) => [
    { type: "tool_use", id: newId("toolu"), name, input: {} },
    { type: "input_json_delta", partial_json: JSON.stringify(input) },
  ]);
  if (text)
    blocks.push([
      { type: "text", text: "" },
      { type: "text_delta", text },
    ]);
  for (const [index, [content_block, delta]] of blocks.entries()) {
    yield { type: "content_block_start", index, content_block };
    yield { type: "content_block_delta", index, delta };
    yield { type: "content_block_stop", index };
  }
  yield { type: "message_delta", delta: { stop_reason: calls.length ? "tool_use" : "end_turn" }, usage };
  yield { type: "message_stop" };
}

function* openAiEvents(_, { text, calls }) {
  const id = newId("resp");
  yield { type: "response.created", response: { id } };
  const items = calls.map(({ name, input }) => ({ type: "custom_tool_call", call_id: newId("call"), name, input }));
  if (text) items.push({ type: "message", role: "assistant", content: [{ type: "output_text", text }] });
  for (const item of items) yield { type: "response.output_item.done", item };
  yield {
    type: "response.completed",
    response: { id, usage: { input_tokens: 10, output_tokens: 1, total_tokens: 11 } },
  };
}

const PROTOCOLS = { "/v1/messages": anthropicEvents, "/v1/responses": openAiEvents };

export class Model {
  /** What each request showed the model, as one text. */
  shown = [];
  script = [];
  /** Requests that came after the script had run out. */
  unscripted = 0;
  #server = createServer((request, response) => this.#answer(request, response).catch(() => response.destroy()));

  async start() {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${this.#server.address().port}`;
    return this;
  }

  stop() {
    this.#server.closeAllConnections();
    this.#server.close();
  }

  async #answer(request, response) {
    const events = PROTOCOLS[request.url.split("?")[0]];
    if (!events) return response.writeHead(404).end("{}");
    const body = await json(request);
    this.shown.push(textsOf(body.messages ?? body.input).join("\n"));
    if (this.script.length === 0) this.unscripted++;
    const reply = this.script.shift() ?? say("The script has run out.");
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of events(body, reply)) response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
    response.end();
  }
}
