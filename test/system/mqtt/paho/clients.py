"""Runs paho-mqtt clients for the conformance cases: calls come in and events go out as JSON lines."""

import json
import sys
import threading

import paho.mqtt.client as mqtt
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

output = threading.Lock()
clients = {}


def emit(client, event, **fields):
    with output:
        print(json.dumps({"client": client, "event": event, **fields}), flush=True)


def to_wire(packet_type, given):
    if not given:
        return None
    properties = Properties(packet_type)
    for name, value in given.items():
        if name == "userProperties":
            for key, texts in value.items():
                for text in texts if isinstance(texts, list) else [texts]:
                    properties.UserProperty = (key, text)
        elif name == "correlationData":
            properties.CorrelationData = value.encode("latin1")
        else:
            setattr(properties, name[0].upper() + name[1:], value)
    return properties


def from_wire(properties):
    found = {}
    for spaced in properties.names if properties else []:
        name = spaced.replace(" ", "")
        if not hasattr(properties, name):
            continue
        value = getattr(properties, name)
        if name == "UserProperty":
            texts = {key: [text for other, text in value if other == key] for key, _ in value}
            found["userProperties"] = {k: v if len(v) > 1 else v[0] for k, v in texts.items()}
            continue
        if name == "CorrelationData":
            value = value.decode("latin1")
        if name == "PayloadFormatIndicator":
            value = bool(value)
        found[name[0].lower() + name[1:]] = value
    return found


def on_connect(_client, number, flags, reason, properties):
    connack = {"sessionPresent": flags.session_present, "properties": from_wire(properties)}
    emit(number, "connack", code=reason.value, connack=connack)


def on_message(_client, number, message):
    fields = {
        "topic": message.topic,
        "payload": message.payload.decode("latin1"),
        "qos": message.qos,
        "retain": bool(message.retain),
        "dup": bool(message.dup),
        "properties": from_wire(message.properties),
    }
    emit(number, "message", message=fields)


def on_answer(_client, number, mid, reasons, _properties):
    codes = [reason.value for reason in (reasons if isinstance(reasons, list) else [reasons])]
    emit(number, "answer", mid=mid, codes=codes)


def connect(number, port, options):
    modern = options["version"] == 5
    client = clients[number] = mqtt.Client(
        mqtt.CallbackAPIVersion.VERSION2,
        client_id=options["clientId"],
        clean_session=None if modern else options["clean"],
        userdata=number,
        protocol=options["version"],
        transport="websockets" if options["webSocket"] else "tcp",
        reconnect_on_failure=False,
    )
    client.on_connect = on_connect
    client.on_message = on_message
    client.on_publish = client.on_subscribe = client.on_unsubscribe = on_answer
    client.on_disconnect = lambda *_: clients.pop(number, None)
    if will := options.get("will"):
        properties = to_wire(PacketTypes.WILLMESSAGE, will.get("properties"))
        payload = will["payload"].encode("latin1")
        client.will_set(will["topic"], payload, will["qos"], will["retain"], properties)
    extra = {}
    if modern:
        properties = to_wire(PacketTypes.CONNECT, options.get("properties"))
        extra = {"clean_start": options["clean"], "properties": properties}
    client.connect_async("127.0.0.1", port, options["keepalive"], **extra)
    client.loop_start()


def publish(number, topic, payload, options):
    properties = to_wire(PacketTypes.PUBLISH, options["properties"])
    data = payload.encode("latin1")
    return clients[number].publish(topic, data, options["qos"], options["retain"], properties).mid


def subscribe(number, topic, options):
    client = clients[number]
    if client.protocol != mqtt.MQTTv5:
        return client.subscribe(topic, options["qos"])[1]
    flags = SubscribeOptions(
        options["qos"], options.get("nl", False), options.get("rap", False), options.get("rh", 0)
    )
    identifier = options.get("identifier")
    given = identifier and {"subscriptionIdentifier": identifier}
    properties = to_wire(PacketTypes.SUBSCRIBE, given)
    return client.subscribe(topic, options=flags, properties=properties)[1]


def unsubscribe(number, topic):
    return clients[number].unsubscribe(topic)[1]


def disconnect(number, code, properties):
    reason = ReasonCode(PacketTypes.DISCONNECT, identifier=code)
    clients[number].disconnect(reason, to_wire(PacketTypes.DISCONNECT, properties))


CALLS = {call.__name__: call for call in (connect, publish, subscribe, unsubscribe, disconnect)}

for line in sys.stdin.buffer:
    call = json.loads(line)
    try:
        result = CALLS[call["name"]](call["client"], *call["args"])
        emit(call["client"], "returned", call=call["id"], result=result)
    except Exception as error:
        emit(call["client"], "returned", call=call["id"], error=repr(error))
