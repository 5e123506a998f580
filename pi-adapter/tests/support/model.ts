// A scripted model behind an OpenAI-compatible endpoint on loopback.

import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

export const say = (text, delayMs = 0) => ({ text, calls: [], delayMs });
export const call = (name, args = {}) => ({ text: "", calls: [{ name, args }] });
export const together = (...replies) => ({ text: "", calls: replies.flatMap((reply) => reply.calls) });

/** One request, as the model saw it. */
class Shown {
  constructor(body) {
    this.body = body;
  }

  /** The text of each message with one of these roles. */
  texts(...roles) {
    const text = ({ content }) =>
      Array.isArray(content) ? content.map((part) => part.text).join("\n") : (content ?? "");
    return this.body.messages.filter(({ role }) => roles.includes(role)).map(text);
  }

  get system() {
    return this.texts("system", "developer").join("\n");
  }

  get lastResult() {
    return this.texts("tool").at(-1);
  }

  /** Wake-ups and other custom messages reach the model in the user's role. */
  get lastUserText() {
    return this.texts("user").at(-1);
  }

  get tools() {
    return Object.fromEntries((this.body.tools ?? []).map((tool) => [tool.function.name, tool.function]));
  }
}

export class Model {
  requests = [];
  /** Requests that came after the script had run out. */
  unscripted = 0;
  /** Each step is a reply, or a function from what the model was shown to a reply. */
  script = [];
  #calls = 0;
  #server = createServer((request, response) => this.#answer(request, response).catch(() => response.destroy()));

  async listen() {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${this.#server.address().port}/v1`;
    return this;
  }

  get last() {
    return this.requests.at(-1);
  }

  close() {
    this.#server.close();
    this.#server.closeAllConnections();
  }

  async #answer(request, response) {
    const shown = new Shown(await json(request));
    this.requests.push(shown);
    const step = this.script.shift();
    if (!step) {
      this.unscripted++;
      return response.writeHead(400).end('{"error":{"message":"the script has ended"}}');
    }
    const reply = typeof step === "function" ? await step(shown) : step;
    if (reply.delayMs) await sleep(reply.delayMs, undefined, { ref: false });
    const toolCalls = reply.calls.map(({ name, args }, index) => ({
      index,
      id: `call_${++this.#calls}`,
      type: "function",
      function: { name, arguments: JSON.stringify(args) },
    }));
    const delta = { role: "assistant", content: reply.text, tool_calls: toolCalls };
    const chunk = {
      id: "scripted",
      choices: [{ index: 0, delta, finish_reason: toolCalls.length > 0 ? "tool_calls" : "stop" }],
      usage: { prompt_tokens: 100, completion_tokens: 10 },
    };
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`);
  }
}
