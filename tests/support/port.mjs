// The tokenizer of transformers.js as a black box: node port.mjs NODE_MODULES tokenizer.json
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const [modules, path] = process.argv.slice(2);
const { Tokenizer } = createRequire(`${modules}/`)("@huggingface/tokenizers");
const tokenizer = new Tokenizer(JSON.parse(readFileSync(path, "utf8")), {});

for await (const line of createInterface({ input: process.stdin })) {
  const { text, add_special } = JSON.parse(line);
  console.log(JSON.stringify(tokenizer.encode(text, { add_special_tokens: add_special }).ids));
}
