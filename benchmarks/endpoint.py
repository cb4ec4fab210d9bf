"""A chat endpoint on loopback that takes almost no processor time from what is measured.

It repeats the question. If it is offered tools, it first calls each of them, one in each reply.
Given a number of cases, it is flaky on them.
"""

import asyncio
import contextlib
import json
import re
import sys
from functools import partial

from tests.support.flaky_model import flaky_answers


def flaky_message(answer, request):
    skill, question = (message["content"] for message in request["messages"])
    return {"role": "assistant", "content": answer(skill, question, request["seed"])}


def next_message(request):
    messages, tools = request["messages"], request.get("tools", ())
    step = sum(message["role"] == "tool" for message in messages)
    if step == len(tools):
        return {"role": "assistant", "content": messages[-1 - 2 * step]["content"]}
    function = {"name": tools[step]["function"]["name"], "arguments": '{"order_id": 7, "note": "As asked"}'}
    call = {"id": f"call_{step}", "type": "function", "function": function}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


async def answer(reply_to, reader, writer):
    with contextlib.suppress(asyncio.IncompleteReadError, ConnectionError):
        while head := await reader.readuntil(b"\r\n\r\n"):
            request = json.loads(await reader.readexactly(int(re.search(rb"(?i)content-length: (\d+)", head)[1])))
            await asyncio.sleep(float(sys.argv[1]))
            message = reply_to(request)
            ending = "tool_calls" if "tool_calls" in message else "stop"
            reply = {
                "id": "reply",
                "object": "chat.completion",
                "created": 0,
                "model": request["model"],
                "choices": [{"index": 0, "message": message, "finish_reason": ending}],
                "usage": {"prompt_tokens": 40, "completion_tokens": 40, "total_tokens": 80},
            }
            body = json.dumps(reply).encode()
            writer.write(
                b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n" % len(body) + body
            )
    writer.close()


async def serve():
    reply_to = partial(flaky_message, flaky_answers(int(sys.argv[2]))) if sys.argv[2:] else next_message
    server = await asyncio.start_server(partial(answer, reply_to), "127.0.0.1", 0, backlog=512)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(serve())
