"""Each provider's wire format for the stand-in model server: what it refuses, and what it sends.

A dialect's stream() yields bytes, and hands on the parts that are the server's to play.
"""

import json

from standins.model_script import Break, Call, Failure, Think

SIGNATURE = "c2lnbmVk"


class Invalid(Failure):
    """A request that the real server would refuse."""


def require(condition, message):
    if not condition:
        raise Invalid(400, message)


def dump(value):
    return json.dumps(value, ensure_ascii=False).encode()


def sse(value, name=None):
    return (f"event: {name}\n".encode() if name else b"") + b"data: " + dump(value) + b"\n\n"


def argument_text(call):
    return call.arguments if isinstance(call.arguments, str) else dump(call.arguments).decode()


def argument_object(call):
    try:
        return json.loads(argument_text(call))
    except ValueError:
        return call.arguments


def halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def text_in(reply):
    return "".join(part for part in reply.parts if isinstance(part, str))


def calls_in(reply):
    return [part for part in reply.parts if isinstance(part, Call)]


def check_messages(body, roles):
    require(isinstance(body.get("messages"), list) and body["messages"], "messages is required")
    for message in body["messages"]:
        require(message.get("role") in roles, f"invalid role {message.get('role')}")


def check_functions(body):
    for tool in body.get("tools") or []:
        function = tool.get("function", {})
        require(tool.get("type") == "function" and function.get("name"), "invalid tool")
        require(isinstance(function.get("parameters", {}), dict), "parameters must be an object")


class Ollama:
    content_type = "application/x-ndjson"
    streams_by_default = True

    def error(self, failure):
        return {"error": failure.message}

    def check(self, request):
        check_messages(request.body, {"system", "user", "assistant", "tool"})
        check_functions(request.body)
        for message in request.body["messages"]:
            require(isinstance(message.get("content", ""), str), "content must be a string")
            for call in message.get("tool_calls", []):
                require(isinstance(call["function"]["arguments"], dict), "arguments: not an object")

    def models(self, names):
        return {"models": [{"name": name, "model": name, "details": {}} for name in names]}

    def vectors(self, rows):
        return {"embeddings": rows}

    def call(self, call):
        return {"id": call.id, "function": {"name": call.name, "arguments": argument_object(call)}}

    def chunk(self, done=False, **message):
        return {"message": {"role": "assistant", "content": "", **message}, "done": done}

    def last(self, reply, **message):
        reason = "length" if reply.truncated else "stop"
        counts = {"done_reason": reason, "prompt_eval_count": 11, "eval_count": 7}
        return self.chunk(True, **message) | counts

    def whole(self, reply):
        calls = [self.call(call) for call in calls_in(reply)]
        return self.last(reply, content=text_in(reply), tool_calls=calls)

    def stream(self, reply):
        for part in reply.parts:
            match part:
                case str():
                    yield dump(self.chunk(content=part)) + b"\n"
                case Think():
                    yield dump(self.chunk(thinking=part.text)) + b"\n"
                case Call():
                    yield dump(self.chunk(tool_calls=[self.call(part)])) + b"\n"
                case Break(message=str()):
                    yield dump({"error": part.message}) + b"\n"
                    return
                case _:
                    yield part
        yield dump(self.last(reply)) + b"\n"


class OpenAI:
    content_type = "text/event-stream"
    streams_by_default = False
    head = {"id": "chatcmpl-1", "created": 1, "model": "stand-in"}
    usage = {"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18}

    def error(self, failure):
        return {"error": {"message": failure.message, "type": "error", "code": failure.code}}

    def check(self, request):
        body = request.body
        check_messages(body, {"system", "developer", "user", "assistant", "tool"})
        check_functions(body)
        require(body.get("tools") != [], "[] is too short - 'tools'")
        require(body.get("stream") or "stream_options" not in body, "stream_options needs stream")
        waiting = set()
        for message in body["messages"]:
            calls = message.get("tool_calls")
            require(calls or message.get("content") is not None, "content is required")
            if message["role"] == "tool":
                require(message.get("tool_call_id") in waiting, "a tool message answers no call")
                waiting.remove(message["tool_call_id"])
                continue
            require(not waiting, "tool_calls must be followed by a tool message for each")
            require(calls != [], "[] is too short - 'tool_calls'")
            for call in calls or []:
                require(call.get("id") and call.get("type") == "function", "invalid tool call")
                require(isinstance(call["function"]["arguments"], str), "arguments: not a string")
                waiting.add(call["id"])
        require(not waiting, "tool_calls must be followed by a tool message for each")

    def models(self, names):
        return {"object": "list", "data": [{"id": name, "object": "model"} for name in names]}

    def vectors(self, rows):
        # Backwards, since only `index` gives the order.
        return {"data": [{"index": i, "embedding": row} for i, row in enumerate(rows)][::-1]}

    def call(self, call, arguments):
        function = {"name": call.name, "arguments": arguments}
        return {"id": call.id, "type": "function", "function": function}

    def reason(self, reply):
        return "length" if reply.truncated else "tool_calls" if calls_in(reply) else "stop"

    def chunk(self, reason=None, **delta):
        choice = {"index": 0, "delta": delta, "finish_reason": reason}
        return sse(self.head | {"object": "chat.completion.chunk", "choices": [choice]})

    def whole(self, reply):
        message = {"role": "assistant", "content": text_in(reply) or None}
        if calls_in(reply):
            message["tool_calls"] = [self.call(c, argument_text(c)) for c in calls_in(reply)]
        choice = {"index": 0, "message": message, "finish_reason": self.reason(reply)}
        return self.head | {"object": "chat.completion", "choices": [choice], "usage": self.usage}

    def stream(self, reply):
        yield b": working\n\n" + self.chunk(role="assistant", content=None)
        index = 0
        for part in reply.parts:
            match part:
                case str():
                    yield self.chunk(content=part)
                case Think():
                    yield self.chunk(reasoning_content=part.text)
                case Call():
                    yield self.chunk(tool_calls=[{"index": index} | self.call(part, "")])
                    for half in halves(argument_text(part)):
                        piece = {"index": index, "function": {"arguments": half}}
                        yield self.chunk(tool_calls=[piece])
                    index += 1
                case Break(message=str()):
                    yield sse(self.error(Failure(500, part.message)))
                    return
                case _:
                    yield part
        yield self.chunk(self.reason(reply))
        yield sse(self.head | {"choices": [], "usage": self.usage}) + b"data: [DONE]\n\n"


class Anthropic:
    content_type = "text/event-stream"
    streams_by_default = False
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": "stand-in"}
    error_types = {
        400: "invalid_request_error",
        401: "authentication_error",
        404: "not_found_error",
        429: "rate_limit_error",
        529: "overloaded_error",
    }

    def error(self, failure):
        kind = self.error_types.get(failure.status, "api_error")
        return {"type": "error", "error": {"type": kind, "message": failure.message}}

    def check(self, request):
        body = request.body
        require(request.headers.get("anthropic-version"), "anthropic-version: header is required")
        require(isinstance(body.get("max_tokens"), int), "max_tokens: Field required")
        require("stream_options" not in body, "stream_options: Extra inputs are not permitted")
        check_messages(body, {"user", "assistant"})
        require(body["messages"][0]["role"] == "user", "the first message must be the user's")
        require(body["messages"][-1]["role"] == "user", "the last message must be the user's")
        for tool in body.get("tools", []):
            require(isinstance(tool.get("input_schema"), dict), "input_schema: Field required")
        waiting = set()
        for message in body["messages"]:
            blocks = message["content"]
            require(blocks, "messages must have non-empty content")
            if isinstance(blocks, str):
                blocks = [{"type": "text", "text": blocks}]
            answered = [b.get("tool_use_id") for b in blocks if b["type"] == "tool_result"]
            opening = {block.get("tool_use_id") for block in blocks[: len(waiting)]}
            require(opening == waiting == set(answered), "tool_use and tool_result do not pair up")
            waiting = {block["id"] for block in blocks if block["type"] == "tool_use"}
            for block in blocks:
                self.check_block(block)

    def check_block(self, block):
        match block["type"]:
            case "text":
                require(block["text"].strip(), "text blocks must contain non-whitespace text")
            case "tool_use":
                require(isinstance(block["input"], dict), "input: must be a dictionary")
            case "thinking":
                require(block["signature"] == SIGNATURE, "invalid signature in thinking block")

    def models(self, names):
        return {"data": [{"id": name, "type": "model"} for name in names], "has_more": False}

    def reason(self, reply):
        return "max_tokens" if reply.truncated else "tool_use" if calls_in(reply) else "end_turn"

    def whole(self, reply):
        content = [{"type": "text", "text": text_in(reply)}] if text_in(reply) else []
        for call in calls_in(reply):
            use = {"type": "tool_use", "id": call.id, "name": call.name}
            content.append(use | {"input": argument_object(call)})
        usage = {"input_tokens": 11, "output_tokens": 7}
        return self.head | {"content": content, "stop_reason": self.reason(reply), "usage": usage}

    def event(self, name, **fields):
        return sse({"type": name, **fields}, name)

    def block(self, index, start, *deltas):
        yield self.event("content_block_start", index=index, content_block=start)
        for kind, key, value in deltas:
            yield self.event("content_block_delta", index=index, delta={"type": kind, key: value})
        yield self.event("content_block_stop", index=index)

    def stream(self, reply):
        message = self.head | {"content": [], "usage": {"input_tokens": 11, "output_tokens": 1}}
        yield self.event("message_start", message=message) + self.event("ping")
        for index, part in enumerate(reply.parts):
            match part:
                case str():
                    start = {"type": "text", "text": ""}
                    yield from self.block(index, start, ("text_delta", "text", part))
                case Think():
                    start = {"type": "thinking", "thinking": "", "signature": ""}
                    thought = ("thinking_delta", "thinking", part.text)
                    signature = ("signature_delta", "signature", SIGNATURE)
                    yield from self.block(index, start, thought, signature)
                case Call():
                    start = {"type": "tool_use", "id": part.id, "name": part.name, "input": {}}
                    pieces = halves(argument_text(part))
                    deltas = [("input_json_delta", "partial_json", half) for half in pieces]
                    yield from self.block(index, start, *deltas)
                case Break(message=str()):
                    yield sse(self.error(Failure(529, part.message)), "error")
                    return
                case _:
                    yield part
        delta = {"stop_reason": self.reason(reply)}
        yield self.event("message_delta", delta=delta, usage={"output_tokens": 7})
        yield self.event("message_stop")


DIALECTS = {"ollama": Ollama(), "openai": OpenAI(), "anthropic": Anthropic()}
